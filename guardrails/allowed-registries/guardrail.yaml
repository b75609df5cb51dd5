description: Images come from the listed registries or paths
params:
  registries: [registry.example.com]
policy:
  variables:
  - name: images
    expression: >-
      variables.containers.map(c, string(c.image))
      + variables.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, string(v.image.reference))
  # A name without a host is on Docker Hub.
  - name: foreign
    expression: >-
      variables.images.map(image, image.matches('^([^/]*[.:][^/]*|localhost)/') ? image
      : image.contains('/') ? 'docker.io/' + image : 'docker.io/library/' + image)
      .filter(image, !params.registries.exists(known, image.startsWith(known.endsWith('/') ? known : known + '/')))
  validations:
  - expression: size(variables.foreign) == 0
    messageExpression: >-
      'the image ' + variables.foreign[0] + ' is not from an allowed registry: use '
      + params.registries.map(known, string(known)).join(' or ')
