package topology

// The keys that several network connectors have, and lookups too.
var (
	KeyUsername = Key{
		Name: "username", Common: true, Field: func(c *Connector) any { return &c.Username },
		Doc: "Or put it and the password in the URL: `mqtt://me:${PASSWORD}@broker`",
	}
	KeyPassword = Key{
		Name: "password", Type: Secret, Common: true, Field: func(c *Connector) any { return &c.Password },
		Doc: "Goes with `username`",
	}
	KeyTLS = Key{
		Name: "tls", Type: TLSFiles, Common: true, Field: func(c *Connector) any { return &c.TLS },
		Doc: "`{ca, cert, key}`. `ca` and `cert` are PEM files, or `${NAME}`s that hold PEM text. `key` is always a `${NAME}`. Without `ca`, the system's roots count",
	}
	KeyTimeout = Key{
		Name: "timeout", Type: Duration, Common: true, Field: func(c *Connector) any { return &c.Timeout },
		Doc: "How long a sink or a poll waits for its server: 30 s, and for SQL 1 minute",
	}
	KeyToken = Key{
		Name: "token", Type: Secret, Field: func(c *Connector) any { return &c.Token },
		Doc: "A bearer token",
	}
	KeyHeaders = Key{
		Name: "headers", Type: Headers, Field: func(c *Connector) any { return &c.Headers },
		Doc: "Fixed headers of each request",
	}
)

// KeyURL returns the required key `url`.
func KeyURL(doc string, schemes ...string) Key {
	return Key{Name: "url", Required: true, Schemes: schemes, Doc: doc, Field: func(c *Connector) any { return &c.URL }}
}

// Described returns k with a connector's own text for it.
func (k Key) Described(doc string) Key {
	k.Doc, k.Common = doc, false
	return k
}

// Templated returns k for a connector that fills in its {field}s.
func (k Key) Templated() Key {
	k.Template = true
	return k
}
