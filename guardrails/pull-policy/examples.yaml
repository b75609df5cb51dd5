pass:
- container: {imagePullPolicy: Always}
- container: {image: registry.example.com/app}
fail:
- {because: imagePullPolicy to Always, container: {image: "registry.example.com/app:1"}}
