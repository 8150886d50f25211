apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
- manager.yaml
- users.yaml
- annotation-policy.yaml
- checker-policy.yaml
- deletion-policy.yaml
- deployment-policy.yaml
