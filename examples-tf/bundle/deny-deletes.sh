terraform show -json saved.tfplan | jq --exit-status '
  [ .resource_changes[]? | select(.type == "kube_bundle") | .change
    | (.actions | index("delete")), .after.changes.delete, .after.changes.replace,
      (.after_unknown.changes | . == true or .replace?) | select(.)
  ] == []'
