# Settings of crd-ref-docs, which writes docs/api.md from the comments in api/v1alpha1.
processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
