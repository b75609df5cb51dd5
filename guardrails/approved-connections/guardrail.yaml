description: A tenant's NetworkPolicies reach no further than its profile and its approved connections
exempt_platform: true
policy:
  matchConstraints:
    resourceRules:
    - {apiGroups: [networking.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [networkpolicies]}
  variables:
  # Leasehold lists on the Namespace what is approved in each direction that it limits:
  # * for every namespace, @ for the tenant's own, NAME, NAME=PORT+PORT, ip4:PREFIX:FIRST:LAST and ip6:CIDR.
  - name: marks
    expression: "has(namespaceObject.metadata.annotations) ? namespaceObject.metadata.annotations : {}"
  - name: ingress
    expression: >-
      !('leasehold.dev/reach-in' in variables.marks) || !('Ingress' in object.spec.?policyTypes.orValue(['Ingress'])) ? [] :
      object.spec.?ingress.orValue([]).map(rule, {'way': dyn('ingress from'), 'peers': dyn(rule.?from.orValue([])),
      'ports': dyn(rule.?ports.orValue([])), 'approved': dyn(variables.marks['leasehold.dev/reach-in'].split(' '))})
  # DNS is open to every address.
  - name: egress
    expression: >-
      !('leasehold.dev/reach-out' in variables.marks) || !('Egress' in object.spec.?policyTypes.orValue(['Egress'])) ? [] :
      object.spec.?egress.orValue([])
      .filter(rule, size(rule.?ports.orValue([])) == 0 || rule.ports.exists(p, !has(p.port) || has(p.endPort) || string(p.port) != '53'))
      .map(rule, {'way': dyn('egress to'), 'peers': dyn(rule.?to.orValue([])),
      'ports': dyn(rule.?ports.orValue([])), 'approved': dyn(variables.marks['leasehold.dev/reach-out'].split(' '))})
  # Each rule with its TCP ports as text, the address blocks that it names, and the names in each selector of namespaces.
  - name: rules
    expression: >-
      (variables.ingress + variables.egress).map(rule, {'way': rule.way, 'approved': rule.approved, 'open': dyn(size(rule.peers) == 0),
      'ports': dyn(size(rule.ports) == 0 ? ['other'] : rule.ports.map(p,
      has(p.port) && !has(p.endPort) && p.?protocol.orValue('TCP') == 'TCP' && string(p.port).matches('^[0-9]+$') ? string(p.port) : 'other')),
      'blocks': dyn(rule.peers.filter(peer, has(peer.ipBlock)).map(peer, string(peer.ipBlock.cidr))),
      'selectors': dyn(rule.peers.filter(peer, has(peer.namespaceSelector) && !('*' in rule.approved)).map(peer, peer.namespaceSelector)
      .filter(selector, !('@' in rule.approved
      && selector.?matchLabels[?'leasehold.dev/tenant'].orValue('') == namespaceObject.metadata.labels['leasehold.dev/tenant']))
      .map(selector, selector.?matchLabels[?'kubernetes.io/metadata.name'].hasValue() ? string(selector.matchLabels['kubernetes.io/metadata.name'])
      : (selector.?matchExpressions.orValue([]).filter(e, e.key == 'kubernetes.io/metadata.name' && e.operator == 'In')
      .map(e, e.?values.orValue([]).map(name, string(name)).join(',')) + ['*'])[0]))})
  - name: blocks
    expression: >-
      variables.rules.map(rule, rule.blocks.filter(block, !(('ip6:' + block) in rule.approved) && !(block.matches('^[0-9]{1,3}([.][0-9]{1,3}){3}/[0-9]{1,2}$')
      && [block.replace('/', '.').split('.').map(part, int(part))].all(b, rule.approved.filter(entry, entry.startsWith('ip4:')).map(entry, entry.split(':'))
      .exists(range, b[4] >= int(range[1]) && [((b[0] * 256 + b[1]) * 256 + b[2]) * 256 + b[3]].all(at, at >= int(range[2]) && at <= int(range[3]))))))
      .map(block, string(rule.way) + ' the addresses ' + string(block) + ' is not approved: use a podSelector, or ask an admin to add them to the profile').join(';'))
  - name: namespaces
    expression: >-
      variables.rules.map(rule, rule.selectors.map(names, string(names)).join(',').split(',')
      .filter(name, name != '' && name != request.namespace && !(name in rule.approved)
      && !rule.ports.all(port, rule.approved.exists(entry, entry.startsWith(name + '=') && port in entry.split('=')[1].split('+'))))
      .map(name, name == '*'
      ? string(rule.way) + ' the namespaces of this selector is not approved: select each by the label kubernetes.io/metadata.name, and request a connection in Leasehold'
      : 'other' in rule.ports
      ? string(rule.way) + ' namespace ' + name + ' is not approved on these ports: list TCP ports by number, and request a connection in Leasehold'
      : string(rule.way) + ' namespace ' + name + ' on ports ' + rule.ports.map(port, string(port)).join(', ') + ' is not approved: request a connection in Leasehold')
      .map(fault, '@' in rule.approved ? fault + '. For a namespace of your own tenant, add the label leasehold.dev/tenant to the selector instead' : fault).join(';'))
  - name: open
    expression: >-
      variables.rules.filter(rule, rule.open).map(rule, string(rule.way) + ' anywhere is not approved: name the pods with a podSelector,'
      + ' or request a connection in Leasehold. In a Helm chart, look for networkPolicy.'
      + (rule.way == 'egress to' ? 'allowExternalEgress' : 'allowExternal') + '=false or networkPolicy.enabled=false')
  - name: faults
    expression: (variables.open + variables.namespaces + variables.blocks).filter(fault, fault != '')
  validations:
  - expression: (oldObject != null && object.spec == oldObject.spec) || size(variables.faults) == 0
    messageExpression: variables.faults[0].split(';')[0]
    message: "this policy reaches past what was approved: request a connection in Leasehold"
