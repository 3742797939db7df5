# Holds the shards and the merged hone.db.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hone-shared
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
