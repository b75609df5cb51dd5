pass:
- object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: &size {requests: {storage: 1Gi}}}}
fail:
- because: use standard
  object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: premium, accessModes: [ReadWriteOnce], resources: *size}}
- because: use standard
  object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {volume.beta.kubernetes.io/storage-class: premium}},
    spec: {accessModes: [ReadWriteOnce], resources: *size}}
