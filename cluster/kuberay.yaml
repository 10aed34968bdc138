# A head and two workers on Kubernetes. Its pods fit Kubernetes' schema. It has never been launched.
# It needs KubeRay's operator 1.5.1 or later, for authOptions.
# Replace the image with rayproject/ray:2.61.0-py314-cpu plus hedgerow's wheel.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: hedgerow
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  headGroupSpec:
    rayStartParams:
      disable-usage-stats: "true"
    template: &pod
      spec:
        containers:
          - name: ray
            image: hedgerow:0.1.0
            env:
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:1"}
            resources:
              requests: {cpu: "4", memory: 12Gi}
              limits: {cpu: "4", memory: 12Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template: *pod
