package edit

type Prepared = draft

var (
	Prepare        = (*Editor).prepare
	DeployPrepared = (*Editor).deployPrepared
	RedeployFrom   = (*Editor).redeployFrom
)
