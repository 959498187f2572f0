# Replicas on a PostgreSQL database of yours. docs/guides/deploying.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sekimori

resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - network-policy.yaml

images:
  - name: sekimori
    newName: registry.example.com/sekimori
    newTag: 0.1.0

configMapGenerator:
  - name: sekimori
    files:
      - config/sekimori.toml
      - config/sekimori.lock
      - config/crm.cedar
    options:
      # The pods reload a changed ConfigMap. One under a new name would restart them.
      disableNameSuffixHash: true
