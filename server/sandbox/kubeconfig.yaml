apiVersion: v1
kind: Config
current-context: sandbox
clusters:
  - name: sandbox
    cluster:
      server: {server}
      certificate-authority-data: {authority}
contexts:
  - name: sandbox
    context:
      cluster: sandbox
      user: {user}
users:
  - name: {user}
    user:
      client-certificate-data: {certificate}
      client-key-data: {key}
