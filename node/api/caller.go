package api

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const (
	// callerHeader names a client that has not found its daemon by its folder. Through a tunnel, nothing else would show that.
	callerHeader  = "Wlsp2p-Caller"
	maxCallerName = 64 // bytes
)

// A Caller is whoever has made a request. The zero value is a program on the daemon's own machine.
type Caller struct {
	Name      string // what it calls itself; may be empty
	Elsewhere bool   // it is on another machine, and so has no right to this one's files
}

type callerKey struct{}

// CallerOf returns the caller of the request that ctx belongs to.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// WithCaller returns a context for which CallerOf gives c.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// identifyCaller believes of headers only what narrows a caller's rights.
func identifyCaller(r *http.Request) Caller {
	name, _ := url.QueryUnescape(r.Header.Get(callerHeader))
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(interface{ AddrPort() netip.AddrPort })
	here := remote.Addr().IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == remote.Addr()
	return Caller{
		Name:      strings.ToValidUTF8(name[:min(len(name), maxCallerName)], ""),
		Elsewhere: !here || proxied(r) || r.Header.Get(callerHeader) != "",
	}
}
