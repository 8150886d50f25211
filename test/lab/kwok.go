package lab

import _ "embed" // For the stages.

// KwokStages configure kwok, which plays the kubelets of nodes that have none.
//
//go:embed kwok.yaml
var KwokStages []byte
