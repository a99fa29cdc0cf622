{{- $sqlite := eq .Values.database "sqlite" }}
{{- $secret := required "set secretName to the Secret with bergd's secret variables" .Values.secretName }}
{{- $scheme := hasKey .Values.env "BERGD_SERVER__TLS_CERT" | ternary "HTTPS" "HTTP" }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "SQLite serves one pod; for more replicas, set database to postgres" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "bergd.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # One daemon holds SQLite's folder at a time.
    type: {{ $sqlite | ternary "Recreate" "RollingUpdate" }}
  selector:
    matchLabels: {{- include "bergd.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "bergd.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      enableServiceLinks: false
      # Longer than request_timeout, so that the requests under way can end.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bergd
          image: {{ required "set image to the one that you built from scripts/Containerfile" .Values.image | quote }}
          ports:
            - name: catalog
              containerPort: 8181
          envFrom:
            - secretRef:
                name: {{ $secret | quote }}
          env:
            {{- range $name, $value := .Values.env }}
            - name: {{ $name | quote }}
              {{- /* Kubernetes would expand $(NAME), and turn $$ into $. */}}
              value: {{ $value | replace "$" "$$" | quote }}
            {{- end }}
            {{- if not $sqlite }}
            # Named here, so that no pod starts with a catalog of its own if the Secret lacks it.
            - name: BERGD_SERVER__DATABASE
              valueFrom:
                secretKeyRef:
                  name: {{ $secret | quote }}
                  key: BERGD_SERVER__DATABASE
            {{- end }}
          # A new version migrates the database before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: catalog, scheme: {{ $scheme }} }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: catalog, scheme: {{ $scheme }} }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: catalog, scheme: {{ $scheme }} }
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: state, mountPath: /var/lib/bergd }
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        - name: state
          {{- if $sqlite }}
          persistentVolumeClaim:
            claimName: {{ .Release.Name | quote }}
          {{- else }}
          # Only for a compaction that sorts more than fits in memory.
          emptyDir: {}
          {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
