package etcd

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

const startLimit = time.Minute

// ServerConfig describes an etcd of one member.
type ServerConfig struct {
	Dir    string // Made if it is absent.
	Listen string // HOST:PORT, in which a port of 0 is any that is free. Empty is no socket.

	// With these PEM files it speaks TLS, and only to clients whose certificates the authority signed.
	CertFile, KeyFile, CAFile string
}

// Server is an etcd that runs in this process.
type Server struct {
	etcd *embed.Etcd
	lock *flock.Flock

	mu      sync.Mutex
	serving []*grpc.Server
}

// Start returns once the server takes requests.
func Start(cfg ServerConfig) (*Server, error) {
	s := &Server{lock: flock.New(filepath.Join(cfg.Dir, "lock"))}
	if err := s.start(cfg); err != nil {
		return nil, fmt.Errorf("cannot start etcd in %s: %w", cfg.Dir, errors.Join(err, s.Close()))
	}
	return s, nil
}

func (s *Server) start(cfg ServerConfig) (err error) {
	settings, err := cfg.settings()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return err
	}
	if locked, err := s.lock.TryLock(); err != nil { // Left to itself, etcd would wait without end.
		return err
	} else if !locked {
		return errors.New("the directory is in use by another process")
	}
	settings.ServiceRegister = func(server *grpc.Server) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.serving = append(s.serving, server)
	}
	defer func() {
		if cause := recover(); cause != nil { // That is how etcd reports most damage to its files.
			err = fmt.Errorf("its files may be damaged: %v", cause)
		}
	}()
	if s.etcd, err = embed.StartEtcd(settings); err != nil {
		return err
	}
	select {
	case <-s.etcd.Server.ReadyNotify():
		return nil
	case <-s.etcd.Server.StopNotify():
		return errors.New("it stopped at once")
	case <-time.After(startLimit):
		s.etcd.Server.Stop()
		return fmt.Errorf("it was not ready after %v", startLimit)
	}
}

func (cfg ServerConfig) settings() (*embed.Config, error) {
	e := embed.NewConfig()
	e.Dir, e.EnableGRPCGateway = filepath.Join(cfg.Dir, "data"), false
	// It logs only what it ends the process for.
	e.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), os.Stderr, zap.PanicLevel)))
	e.ListenPeerUrls, e.ListenClientUrls = nil, nil
	e.TickMs, e.ElectionMs = 20, 100 // A lone member need not wait to hear from others.

	// The log stays on the heap until a snapshot, and history on disk until a compaction.
	e.SnapshotCount, e.SnapshotCatchUpEntries, e.MaxSnapFiles, e.MaxWalFiles = 200, 10, 2, 2
	e.AutoCompactionMode, e.AutoCompactionRetention = embed.CompactorModePeriodic, "1m"
	e.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(4 * window)}
	if cfg.Listen == "" {
		return e, nil
	}
	address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	if err != nil {
		return nil, err
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	at := url.URL{Scheme: "http", Host: address.String()}
	if cfg.CertFile != "" || cfg.KeyFile != "" || cfg.CAFile != "" {
		if cfg.CertFile == "" || cfg.KeyFile == "" || cfg.CAFile == "" {
			return nil, errors.New("TLS needs a certificate, its key, and the authority's certificate")
		}
		at.Scheme = "https"
		e.ClientTLSInfo = transport.TLSInfo{CertFile: cfg.CertFile, KeyFile: cfg.KeyFile, TrustedCAFile: cfg.CAFile, ClientCertAuth: true}
		if _, err := e.ClientTLSInfo.ServerConfig(); err != nil { // Later, it would only fail to serve.
			return nil, err
		}
	}
	e.ListenClientUrls, e.AdvertiseClientUrls = []url.URL{at}, []url.URL{at}
	return e, nil
}

// Addr returns the HOST:PORT on which the server listens, if it does.
func (s *Server) Addr() string {
	if len(s.etcd.Clients) == 0 {
		return ""
	}
	return s.etcd.Clients[0].Addr().String()
}

// Stopped returns a channel that is closed once the server has stopped, for whatever reason.
func (s *Server) Stopped() <-chan struct{} { return s.etcd.Server.StopNotify() }

// Store returns a store, as Dial does, that reaches the server with no socket. Close it first.
func (s *Server) Store(prefix string) kv.Store {
	return kv.Within(&store{v3client.New(s.etcd.Server), "the embedded etcd", defaultTimeout}, prefix)
}

// Close stops the server, and frees its directory.
func (s *Server) Close() error {
	s.mu.Lock()
	serving := s.serving
	s.mu.Unlock()
	for _, server := range serving {
		server.Stop() // Watches never end by themselves, and etcd would wait for them.
	}
	if s.etcd != nil {
		s.etcd.Close()
	}
	return s.lock.Unlock()
}
