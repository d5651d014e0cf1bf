package connector

type place struct{}
