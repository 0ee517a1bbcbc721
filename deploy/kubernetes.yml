# Two replicas between your ingress and an MCP server's Service. Set `upstream`, `public_url`, `trusted_proxies`
# and `image`, point the ingress at the Service mcp-lookout with its response buffering off, and then:
#
#   kubectl create secret generic mcp-lookout \
#     --from-literal=MCP_LOOKOUT_ADMIN_TOKEN=$(openssl rand -hex 16) \
#     --from-literal=MCP_LOOKOUT_HASH_KEY=$(openssl rand -hex 16)
#   kubectl apply -f deploy/kubernetes.yml
#
# After a change to the ConfigMap: kubectl rollout restart deployment/mcp-lookout
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcp-lookout
data:
  mcp-lookout.toml: |
    name = "staging"
    upstream = "http://mcp-server:3000/mcp"
    public_url = "https://mcp.example.com/mcp"
    # The addresses of the ingress's pods, so that the callers behind it are told apart.
    trusted_proxies = ["10.0.0.0/8"]
    replicated = true
    threads = 2
    # A stopping pod serves until the Service has forgotten it, then lets open calls finish.
    # Together these stay under terminationGracePeriodSeconds.
    shutdown_delay = "10s"
    shutdown_deadline = "30s"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcp-lookout
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: mcp-lookout }
  template:
    metadata:
      labels: { app.kubernetes.io/name: mcp-lookout }
    spec:
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # The Service's variables would start with MCP_LOOKOUT_, as the options do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: mcp-lookout }
      containers:
        - name: mcp-lookout
          # Build deploy/Dockerfile and push it to your registry.
          image: registry.example.com/mcp-lookout:0.1.0
          args: [proxy, --config, /etc/mcp-lookout/mcp-lookout.toml]
          envFrom:
            - secretRef: { name: mcp-lookout }
          ports:
            - { name: mcp, containerPort: 8080 }
            - { name: admin, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          # No CPU limit: throttling would delay events. Raise the memory for thousands of open streams.
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/mcp-lookout, readOnly: true }
      volumes:
        - name: config
          configMap: { name: mcp-lookout }
---
apiVersion: v1
kind: Service
metadata:
  name: mcp-lookout
spec:
  selector: { app.kubernetes.io/name: mcp-lookout }
  ports:
    - { name: mcp, port: 8080, targetPort: mcp }
---
# Resolves to every replica, for Prometheus: see dns_sd_configs in config/prometheus/prometheus.yml.
apiVersion: v1
kind: Service
metadata:
  name: mcp-lookout-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: mcp-lookout }
  ports:
    - { name: admin, port: 9464, targetPort: admin }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcp-lookout
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mcp-lookout }
