package v1alpha1

// Reasons of the conditions while a set is not stalled.
const (
	ReasonHealthy           = "Healthy"
	ReasonRollingOut        = "RollingOut"
	ReasonNodesStarting     = "NodesStarting"
	ReasonNodesOut          = "NodesOut"
	ReasonPaused            = "Paused"
	ReasonCanaryBaking      = "CanaryBaking"
	ReasonAwaitingPromotion = "AwaitingPromotion"
	ReasonAwaitingAdoption  = "AwaitingAdoption"
	ReasonDeleting          = "Deleting"
)

// Reasons of the Stalled condition.
const (
	ReasonInvalidSpec        = "InvalidSpec"
	ReasonWriteRefused       = "WriteRefused"
	ReasonNoNodesSelected    = "NoNodesSelected"
	ReasonPortConflict       = "PortConflict"
	ReasonHealthPortTaken    = "HealthPortTaken"
	ReasonHealthPortProbed   = "HealthPortProbed"
	ReasonCheckerUnavailable = "CheckerUnavailable"
	ReasonNoDetachSignal     = "NoDetachSignal"
	ReasonPreflightFailed    = "PreflightFailed"
	ReasonPortDropped        = "PortDropped"
	ReasonImagePullFailed    = "ImagePullFailed"
	ReasonAtMinAvailable     = "AtMinAvailableNodes"
	ReasonDetachTimedOut     = "DetachTimedOut"
	ReasonAttachTimedOut     = "AttachTimedOut"
	ReasonPodsNotReady       = "PodsNotReady"
	ReasonRevisionFailed     = "RevisionFailed"
	ReasonAborted            = "Aborted"
	ReasonCanaryInconclusive = "CanaryInconclusive"
)
