pass:
- container: {image: "registry.example.com/team/app:1"}
fail:
- {because: "docker.io/library/nginx is not from", container: {image: nginx}}
- {because: allowed registry, container: {image: "registry.example.com.other.example/app:1"}}
- {because: allowed registry, pod: {initContainers: [{name: setup, image: quay.example/setup}]}}
