package testserver

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Bucket is the one that SeaweedFS starts with.
const Bucket = "archive"

// SeaweedFS starts an S3 server that keeps its data under dir. The account is its access key.
func SeaweedFS(ctx context.Context, dir string) (*Server, error) {
	s, err := newServer("http", dir)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(s.Addr)
	s.command = []string{
		"weed", "-logtostderr", "server", "-dir=" + s.Dir, "-ip=" + host, "-ip.bind=" + host, "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=100ms", "-master.heartbeatInterval=50ms", "-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0",
		"-filer.localSocket=" + s.path("filer.sock"), "-s3.localSocket=" + s.path("s3.sock"),
		"-s3", "-s3.config=" + s.path("s3.json"), "-s3.port.iceberg=0",
	}
	s.ready = "Start Seaweed S3 API Server"
	flags := []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc"}
	ports, err := freePorts(host, len(flags))
	if err != nil {
		return nil, err
	}
	for i, flag := range flags {
		if s.command = append(s.command, "-"+flag+"="+ports[i]); flag == "s3.port" {
			s.Addr = net.JoinHostPort(host, ports[i])
		}
	}
	if err := s.write("s3.json", fmt.Sprintf(
		`{"identities": [{"name": %q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`, User, Password,
	)); err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	for s.S3().MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) != nil { // it listens a moment after it says so
		if time.Sleep(20 * time.Millisecond); ctx.Err() != nil {
			s.Kill()
			return nil, fmt.Errorf("SeaweedFS makes no bucket:\n%s", s.Log())
		}
	}
	return s, nil
}

// freePorts returns different ports of one address.
func freePorts(host string, n int) (ports []string, _ error) {
	for range n {
		listener, err := net.Listen("tcp", host+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports, nil
}

// S3 returns a client of a SeaweedFS server.
func (s *Server) S3() *minio.Client {
	client, _ := minio.New(s.Addr, &minio.Options{Creds: credentials.NewStaticV4(User, Password, "")}) // the address is valid
	return client
}

// S3Keys returns the keys by which a connector reaches a SeaweedFS server, as YAML to put between braces.
func (s *Server) S3Keys() string {
	return fmt.Sprintf(`endpoint: "http://%s", access_key: %s, secret_key: %s`, s.Addr, User, Password)
}
