# A head and two workers on EC2. It fits Ray's schema, but has never been launched.
cluster_name: hedgerow
max_workers: 2
provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu
docker:
  image: rayproject/ray:2.61.0-py314-cpu
  container_name: hedgerow

head_node_type: head
available_node_types:
  head:
    node_config: &machine
      InstanceType: m7a.2xlarge  # has VNNI and bfloat16
      # Without an image Ray picks Ubuntu 18.04. This one is the newest Ubuntu 24.04 of any region.
      ImageId: resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
    resources: {}
  worker:
    min_workers: 2
    max_workers: 2
    node_config: *machine
    resources: {}

file_mounts:
  ~/dist: dist
  ~/data: data
  ~/.ray/auth_token: ~/.ray/auth_token

initialization_commands:  # that image has no Docker
  - command -v docker || (sudo apt-get update -qq && sudo apt-get install -y -qq docker.io)
  - sudo usermod --append --groups docker ubuntu
setup_commands:
  - python -m pip install --quiet ~/dist/*.whl
  - python -m pip install --quiet --no-deps --force-reinstall --upgrade ~/dist/*.whl
head_setup_commands:
  - python -m pip install --quiet boto3

head_start_ray_commands:
  - >-
    RAY_AUTH_MODE=token RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1
    ray start --head --port=6379 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
