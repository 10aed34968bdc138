"""English words that people hide on purpose. The lists are model-written, and contain slurs."""

# Readers know these from a first letter and a length: `s***`.
CUSTOMARY = """
fuck shit cunt ass bitch fucking asshole nigger nigga pussy whore fucker bullshit motherfucker
motherfucking
""".split()

# Where a mask fits several, the earlier one is meant.
PROFANITY = (
    CUSTOMARY
    + """
dick damn fucked faggot fag slut cock piss retard retarded bastard twat wanker prick crap hell hoe tits
fucks fuckin fuckers fuckface fuckhead fuckwit fucktard motherfuckers motherfuckin shits shitty shitting
shithead shithole shite dipshit horseshit batshit cunts asses assholes asshat arse arsehole dumbass
jackass bitches bitching bitchy niggers niggas pussies whores dicks dickhead dickheads damned dammit
goddamn faggots fags sluts slutty cocks cocksucker pissed pissing retards bastards twats wankers wank
pricks crappy hoes titties bollocks douche douchebag skank dyke dykes tranny trannies kike kikes spic
spics chink chinks gook coon coons wetback wetbacks paki raghead towelhead beaner negro homo cuck libtard
niggah niggaz wigga wigger fucken thot
porn sex rape raped rapist penis vagina anal anus cum jizz dildo boobs blowjob pedo pedophile nazi nazis
""".split()
)

INSULTS = """
idiot idiots idiotic stupid moron morons moronic loser losers dumb imbecile cretin scum scumbag trash garbage
jerk freak creep pathetic worthless ugly fat pig pigs filthy filth vermin subhuman psycho clown suck sucks
kys kill die hate murder suicide shoot
""".split()

# No abuse in themselves, but hidden to slip abuse past a filter.
GROUPS = "gay gays lesbian queer trans jew jews jewish muslim muslims black blacks white whites".split()
