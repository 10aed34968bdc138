# For `serve run` and `serve deploy`, on a Ray cluster started with RAY_AUTH_MODE=token.
# Any host but loopback needs HEDGEROW_API_KEY in the cluster's environment, or `no_key: true`.
proxy_location: EveryNode
http_options:
  host: 127.0.0.1
  port: 8000
logging_config:
  log_level: ERROR
  enable_access_log: false

applications:
  - name: hedgerow  # `hedgerow swap` looks for this name
    route_prefix: /
    import_path: hedgerow.serve.application:from_config
    args:
      bundle: ~/bundle  # a folder on the head node
      labels_only: false
    deployments:
      - name: router
        num_replicas: 1
      - name: umps
        num_replicas: 2  # with one, requests would wait while it restarts
      - name: v1
        autoscaling_config: &scaling
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 3
        max_replicas_per_node: 1  # a replica already uses every core of its node
      - name: v2
        autoscaling_config: *scaling
        max_replicas_per_node: 1
      - name: v3
        autoscaling_config: *scaling
        max_replicas_per_node: 1
