description: Ingresses use the listed hostnames. * stands for any subdomain, and {namespace} for the namespace's name
params:
  hostnames: ["*.{namespace}.example.com"]
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [networking.k8s.io, extensions], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [ingresses]}
  variables:
  - name: allowed
    expression: params.hostnames.map(name, string(name).replace('{namespace}', request.namespace))
  # A rule without a host, or no rule at all, takes every host.
  - name: hosts
    expression: >-
      (has(object.spec.rules) ? object.spec.rules.map(rule, string(rule.?host.orValue(''))) : [''])
      + object.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).map(host, string(host)).join(',')).join(',').split(',').filter(host, host != '')
  validations:
  - expression: >-
      (oldObject != null && object.spec == oldObject.spec) || variables.hosts.all(host,
      variables.allowed.exists(name, name.startsWith('*.') ? host.endsWith(name.substring(1)) : host == name))
    messageExpression: "'this hostname is not allowed: give each rule a host that matches ' + variables.allowed.join(' or ')"
