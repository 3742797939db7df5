# Tunes the problems of the ConfigMap hone-problems in four shards, a GPU each.
apiVersion: batch/v1
kind: Job
metadata:
  name: hone-tune
spec:
  completionMode: Indexed
  completions: 4  # The same count stands in the arguments here and in merge.yaml.
  parallelism: 4
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tune
          image: hone:rocm
          command: [/usr/share/hone/cluster/tune-shard.sh]
          args: [/shared, "4", /problems/problems.jsonl, --compilers, "8"]
          resources:
            requests: {cpu: 8, memory: 8Gi}
            limits: {amd.com/gpu: 1}  # With hone:cuda, nvidia.com/gpu.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: problems, mountPath: /problems}
            - {name: local, mountPath: /tmp}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: hone-shared}}
        - {name: problems, configMap: {name: hone-problems}}
        - {name: local, emptyDir: {}}
