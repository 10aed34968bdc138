# Machines of your own, each with sshd, rsync, and Python 3.14 as `python`.
# Fill in the addresses and the login. docs/clusters.md has the commands.
cluster_name: hedgerow
provider:
  type: local
  head_ip: HEAD_IP
  worker_ips: [WORKER_IPS]
auth:
  ssh_user: SSH_USER
  ssh_private_key: ~/.ssh/id_ed25519

file_mounts:
  ~/dist: dist
  ~/data: data
  ~/.ray/auth_token: ~/.ray/auth_token

setup_commands:
  - python -m pip install --quiet ~/dist/*.whl
  - python -m pip install --quiet --no-deps --force-reinstall --upgrade ~/dist/*.whl

# Each node takes the address that SSH reached it on. Ray would find one by a route to a public resolver.
# With this provider, Ray's newer autoscaler leaves a worker unstarted.
head_start_ray_commands:
  - >-
    RAY_AUTH_MODE=token RAY_enable_autoscaler_v2=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1
    ray start --head --port=6379 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
    --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)
worker_start_ray_commands:
  - >-
    RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
    --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)
