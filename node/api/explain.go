package api

import "time"

// An Explanation says why each operator is where it is, and why not elsewhere.
type Explanation struct {
	Name       string              `json:"name"`
	State      string              `json:"state"`
	Reason     string              `json:"reason"`
	Controller string              `json:"controller"`
	Weights    Terms               `json:"weights"`
	Bottleneck string              `json:"bottleneck"`
	Operators  []ExplainedOperator `json:"operators"` // upstream first
	Decisions  []Decision          `json:"decisions"` // of the present supervisor, oldest first
	Warnings   []string            `json:"warnings"`

	Utility       *float64       `json:"utility"`
	UtilityDetail *UtilityDetail `json:"utility_detail,omitempty"`
}

// Terms are the parts of a rank, or their weights.
type Terms struct {
	Energy float64 `json:"energy"`
	CPU    float64 `json:"cpu"`
	Cost   float64 `json:"cost"`
}

// An ExplainedOperator is an operator in an Explanation.
type ExplainedOperator struct {
	Name  string      `json:"name"`
	Busy  float64     `json:"busy"`  // the share of its capacity in use, 0 to 1
	Peers []Candidate `json:"peers"` // best first

	From  []string `json:"from"`
	Key   string   `json:"key,omitempty"`
	Does  string   `json:"does,omitempty"`  // of a part of a query
	Query string   `json:"query,omitempty"` // the text, on a query's last part

	Channels     []Channel     `json:"channels,omitempty"`
	Subscription *Subscription `json:"subscription,omitempty"`
	Profile      *Profile      `json:"profile,omitempty"`
}

// A Candidate is how one peer stands with an operator.
type Candidate struct {
	Peer   string  `json:"peer"`
	Rank   float64 `json:"rank"`
	Terms  Terms   `json:"terms"` // weighted
	Chosen bool    `json:"chosen"`
	Fit    bool    `json:"fit"` // it would be given the operator if that needed another peer
	Reason string  `json:"reason"`

	Eligible bool     `json:"eligible"`          // `migrate` would move the operator there
	Utility  *float64 `json:"utility,omitempty"` // of the topology, were the operator alone to move there
}

// A Decision is a change that a topology's controller made.
type Decision struct {
	Time     time.Time `json:"time"`
	Operator string    `json:"operator"`
	Kind     string    `json:"kind"` // place, move, clone, retire or relay
	Action   string    `json:"action"`
	Cause    string    `json:"cause"`
}
