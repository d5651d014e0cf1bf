// Package conformance holds the tests that every built-in connector must pass. They run on whatever
// node.Connectors has, against real servers, and fail for a connector that has no fixture.
package conformance
