# Read-only replicas, which need no GPU. Each serves its own copy of the merged database; restart
# the Deployment to serve a newer one. The Secret hone-access holds tls.crt, tls.key and token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hone-lookup
spec:
  replicas: 2
  selector:
    matchLabels: {app: hone-lookup}
  template:
    metadata:
      labels: {app: hone-lookup}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: copy
          image: hone:rocm
          command: [cp, /shared/hone.db, /var/lib/hone/hone.db]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /shared, readOnly: true}
            - {name: database, mountPath: /var/lib/hone}
      containers:
        - name: hone
          image: hone:rocm
          args:
            - serve
            - --read-only
            - --listen=0.0.0.0:7433
            - --tls-cert=/access/tls.crt
            - --tls-key=/access/tls.key
            - --token-file=/access/token
          ports:
            - {name: grpc, containerPort: 7433}
          # Kubernetes' gRPC probe cannot speak TLS. The port opens once the database has.
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext: *confined
          volumeMounts:
            - {name: database, mountPath: /var/lib/hone}
            - {name: access, mountPath: /access, readOnly: true}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: hone-shared, readOnly: true}}
        - {name: database, emptyDir: {}}
        - {name: access, secret: {secretName: hone-access}}
---
apiVersion: v1
kind: Service
metadata:
  name: hone
spec:
  selector: {app: hone-lookup}
  ports:
    - {name: grpc, port: 7433, targetPort: grpc}
