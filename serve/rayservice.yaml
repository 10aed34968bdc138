# A bundle served on Kubernetes by KubeRay's operator, 1.5.1 or later. It has never been launched.
# Build the image from the Dockerfile, put the bundle on a volume that the claim `hedgerow-bundle` names, and run:
#   kubectl create secret generic hedgerow --from-literal=api-key=KEY
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: hedgerow
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {log_level: ERROR, enable_access_log: false}
    applications:
      - name: hedgerow
        route_prefix: /
        import_path: hedgerow.serve.application:from_config
        args: {bundle: /bundle}
        deployments:
          - {name: umps, num_replicas: 2}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        disable-usage-stats: "true"
      template:
        spec:
          securityContext: {runAsNonRoot: true}
          containers:
            - name: ray
              image: hedgerow:0.1.0
              env:
                - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:1"}
                - {name: HEDGEROW_API_KEY, valueFrom: {secretKeyRef: {name: hedgerow, key: api-key}}}
              ports:
                - {name: serve, containerPort: 8000}
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {cpu: "2", memory: 4Gi}
              volumeMounts:
                - {name: bundle, mountPath: /bundle, readOnly: true}
                # Without this file, Ray's head asks cloud metadata addresses where it is.
                - {name: settings, mountPath: /home/hedgerow/ray_bootstrap_config.yaml, subPath: empty.yaml}
          volumes:
            - {name: bundle, persistentVolumeClaim: {claimName: hedgerow-bundle}}
            - {name: settings, configMap: {name: hedgerow}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hedgerow
data:
  empty.yaml: "{}"
