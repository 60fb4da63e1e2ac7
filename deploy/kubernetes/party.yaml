# One party. It needs the secret ranc-party-tls, and data.csv on the claim ranc-party-data: see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata: {name: ranc-party}
data:
  party.toml: |
    listen = "0.0.0.0:7001"
    state = "/var/lib/ranc/state"
    classes = 2

    [data]
    path = "/srv/ranc/data.csv"

    [tls]
    ca = "/run/ranc/tls/ca.pem"
    certificate = "/run/ranc/tls/certificate.pem"
    key = "/run/ranc/tls/key.pem"

    [policy]
    coordinators = ["coordinator"]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ranc-party-data}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ranc-party-state}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ranc-party}
spec:
  # A party's budget is kept on its one volume, so it cannot be scaled out.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: ranc-party}
  template:
    metadata:
      labels: {app: ranc-party}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: party
          image: ranc:0.1.0
          args: [party, serve, /etc/ranc/party.toml]
          ports:
            - {name: grpc, containerPort: 7001}
          # The kubelet's own gRPC probe has no client certificate.
          startupProbe:
            exec: &health
              command: [ranc, party, health, /etc/ranc/party.toml]
            timeoutSeconds: 20
            failureThreshold: 60
          readinessProbe:
            exec: *health
            timeoutSeconds: 20
            periodSeconds: 30
          livenessProbe:
            exec: *health
            timeoutSeconds: 20
            periodSeconds: 60
            failureThreshold: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/ranc, readOnly: true}
            - {name: tls, mountPath: /run/ranc/tls, readOnly: true}
            - {name: data, mountPath: /srv/ranc, readOnly: true}
            - {name: state, mountPath: /var/lib/ranc}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: ranc-party}
        - name: tls
          # Mode 0440: a key that other users can read is refused.
          secret: {secretName: ranc-party-tls, defaultMode: 288}
        - name: data
          persistentVolumeClaim: {claimName: ranc-party-data, readOnly: true}
        - name: state
          persistentVolumeClaim: {claimName: ranc-party-state}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata: {name: ranc-party}
spec:
  selector: {app: ranc-party}
  ports:
    - {name: grpc, port: 7001, targetPort: grpc}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ranc-party}
spec:
  podSelector:
    matchLabels: {app: ranc-party}
  # A party never dials, so it has no egress rule.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        # For a coordinator outside the cluster, put an ipBlock with its address here.
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: coordinator}
          podSelector:
            matchLabels: {app: ranc-coordinator}
      ports:
        - {port: 7001, protocol: TCP}
