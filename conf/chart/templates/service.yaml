apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "bergd.labels" . | nindent 4 }}
spec:
  selector: {{- include "bergd.labels" . | nindent 4 }}
  ports:
    - name: catalog
      port: 8181
      targetPort: catalog
