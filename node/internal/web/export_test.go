package web

import "net"

var SelfSigned = selfSigned

func (s *Server) HTTPSAddress() net.Addr { return s.https.Addr() }
