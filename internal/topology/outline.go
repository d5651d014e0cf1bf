package topology

// Kind says in one word what op is, for a picture of the graph.
func (op *Operator) Kind() string {
	switch {
	case op.Sink != nil:
		return "sink"
	case len(op.From) == 0:
		return "source"
	case op.Lookup != nil:
		return "lookup"
	case op.Step != nil:
		return "query"
	case op.Key != "":
		return "keyed"
	}
	return "script"
}

// Inputs lists what op reads, as OPERATOR or OPERATOR.PORT.
func (op *Operator) Inputs() []string {
	inputs := make([]string, len(op.From))
	for i, in := range op.From {
		inputs[i] = in.String()
	}
	return inputs
}
