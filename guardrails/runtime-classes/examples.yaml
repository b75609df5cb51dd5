pass:
- pod: {}
fail:
- {because: runtime class special is not allowed, pod: {runtimeClassName: special}}
