pass:
- metadata: {labels: {app.kubernetes.io/name: app}}
fail:
- {because: "these labels: app.kubernetes.io/name", metadata: {labels: {name: app}}}
