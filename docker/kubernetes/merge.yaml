# Joins the shards into hone.db. Apply it when hone-tune has ended.
apiVersion: batch/v1
kind: Job
metadata:
  name: hone-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: merge
          image: hone:rocm
          command: [/usr/share/hone/cluster/merge-shards.sh]
          args: [/shared, "4"]
          resources:
            requests: {cpu: 1, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: local, mountPath: /tmp}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: hone-shared}}
        - {name: local, emptyDir: {}}
