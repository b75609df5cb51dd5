pass:
- pod: {}
fail:
- {because: priority class special is not allowed, pod: {priorityClassName: special}}
