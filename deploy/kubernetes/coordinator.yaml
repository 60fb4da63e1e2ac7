# One job. It needs the secret ranc-coordinator-tls, and labels.csv on the claim ranc-coordinator-data.
apiVersion: v1
kind: ConfigMap
metadata: {name: ranc-coordinator}
data:
  job.toml: |
    state = "/var/lib/ranc/state"
    out = "/var/lib/ranc/run"
    # Long enough for a party's pod to be scheduled again.
    deadline = 300

    [labels]
    path = "/srv/ranc/labels.csv"
    # Every party sees the labels. Put `epsilon` in its place to have them randomised first.
    share = true

    [tls]
    ca = "/run/ranc/tls/ca.pem"
    certificate = "/run/ranc/tls/certificate.pem"
    key = "/run/ranc/tls/key.pem"

    [parties.bank]
    address = "ranc-party.bank.svc:7001"

    [parties.shop]
    address = "ranc-party.shop.svc:7001"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ranc-coordinator-data}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ranc-coordinator-state}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: Job
metadata: {name: ranc-coordinator}
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      # Bad input or a failed audit check does not mend itself.
      - action: FailJob
        onExitCodes: {operator: In, values: [2, 4]}
  template:
    metadata:
      labels: {app: ranc-coordinator}
    spec:
      restartPolicy: Never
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
        - name: coordinator
          image: ranc:0.1.0
          # With no checkpoint --resume starts the job, so every attempt has the same command.
          args: [run, /etc/ranc/job.toml, --resume]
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
          configMap: {name: ranc-coordinator}
        - name: tls
          # Mode 0440: a key that other users can read is refused.
          secret: {secretName: ranc-coordinator-tls, defaultMode: 288}
        - name: data
          persistentVolumeClaim: {claimName: ranc-coordinator-data, readOnly: true}
        - name: state
          persistentVolumeClaim: {claimName: ranc-coordinator-state}
        - name: scratch
          emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ranc-coordinator}
spec:
  podSelector:
    matchLabels: {app: ranc-coordinator}
  # Nothing dials a coordinator, so it has no ingress rule.
  policyTypes: [Ingress]
