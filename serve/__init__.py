"""A bundle as Ray Serve deployments: the router, UMPS and each version."""
