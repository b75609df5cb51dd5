description: Containers pull their image at each start, so that nobody runs another tenant's cached image
params:
  policies: [Always]
policy:
  validations:
  - expression: variables.containers.all(c, c.imagePullPolicy in params.policies)
    messageExpression: "'set imagePullPolicy to ' + params.policies.map(p, string(p)).join(' or ') + ' on each container'"
