# An example that has NOT been tested on a cluster. Build the image from the Dockerfile beside it.
apiVersion: v1
kind: Namespace
metadata:
  name: stalldx
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# GKE refuses the system-* classes outside kube-system. This is the highest value that another
# class may have, so the agent is evicted late; it evicts no other pod to get a place.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: stalldx
value: 1000000000
preemptionPolicy: Never
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stalldx
  namespace: stalldx
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stalldx
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stalldx
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      # Culprits are named by the node's process ids, and its NICs are in its own network.
      hostPID: true
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: stalldx
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: stalldx
          image: stalldx:local
          args: [agent, run, state, /var/lib/stalldx, listen, "0.0.0.0:9477"]
          ports:
            - name: metrics
              containerPort: 9477
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 10
          securityContext:
            # Kubernetes gives added capabilities to root only.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              # SYSLOG shows the addresses in /proc/kallsyms. SYS_RESOURCE lowers the OOM score,
              # and lifts the memlock limit, against which Linux 5.10 counts BPF maps.
              # SYS_PTRACE reads user stacks and lock words. On a node with AppArmor that also
              # needs the profile above, since the default one keeps a container to itself.
              add: [BPF, PERFMON, SYSLOG, SYS_RESOURCE, IPC_LOCK, SYS_NICE, SYS_PTRACE]
          resources:
            # No CPU limit: a throttled agent would miss the samples that matter. The memory
            # limit includes the BPF maps, which grow with the count of CPUs.
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 256Mi
          volumeMounts:
            - name: state
              mountPath: /var/lib/stalldx
            - name: run
              mountPath: /run/stalldx
            - name: container-names
              mountPath: /var/log/containers
              readOnly: true
      # Do not add the node's root: readOnly covers neither the mounts below it nor its sockets.
      volumes:
        - name: state
          hostPath:
            path: /var/lib/stalldx
            type: DirectoryOrCreate
        - name: run
          emptyDir: {}
        # Only links, whose names give each container's pod. The logs behind them stay outside.
        - name: container-names
          hostPath:
            path: /var/log/containers
            type: DirectoryOrCreate
