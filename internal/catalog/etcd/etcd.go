// Package etcd keeps a cluster's records in etcd, and can run one in this process.
//
// No call waits for etcd longer than a few seconds. One that gets no answer fails
// with kv.ErrUnreachable in its chain, and names where it looked. A store
// reconnects by itself, and its watches go on from where they were.
package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

const (
	defaultTimeout = 5 * time.Second

	// retryPause is the longest wait before another try to connect or to watch.
	retryPause = 200 * time.Millisecond

	// window bounds what etcd may send ahead of its reader.
	window = 256 << 10
)

// Config says how to reach etcd.
type Config struct {
	Endpoints []string      // Each is HOST:PORT.
	Prefix    string        // Begins every key, so that clusters can share an etcd.
	TLS       *tls.Config   // Nil is plain text.
	Timeout   time.Duration // Of one call. Zero is five seconds.
}

type store struct {
	client  *clientv3.Client
	where   string
	timeout time.Duration
}

// Dial returns a store on the given etcd, which need not be up yet.
func Dial(cfg Config) (kv.Store, error) {
	where := "etcd at " + strings.Join(cfg.Endpoints, ", ")
	client, err := clientv3.New(clientv3.Config{
		Endpoints: cfg.Endpoints, TLS: cfg.TLS, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: defaultTimeout,
		DialOptions: []grpc.DialOption{
			grpc.WithChainUnaryInterceptor(noteCause), grpc.WithNoProxy(), grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(4 * window),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: retryPause / 4, Multiplier: 1.5, Jitter: 0.1, MaxDelay: retryPause},
				MinConnectTimeout: defaultTimeout,
			}),
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", where, err)
	}
	return kv.Within(&store{client, where, cmp.Or(cfg.Timeout, defaultTimeout)}, cfg.Prefix), nil
}

type causeKey struct{}

// noteCause keeps why a request could not be sent, such as a refused certificate. The client reports only that its time ran out.
func noteCause(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, opts...)
	if cause, ok := ctx.Value(causeKey{}).(*string); ok && err != nil {
		if _, why, ok := strings.Cut(status.Convert(err).Message(), "balancer error: "); ok {
			*cause = " (" + why + ")"
		}
	}
	return err
}

// call runs one request within the time-out, and words its error.
func call[T any](ctx context.Context, s *store, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var cause string
	response, err := request(context.WithValue(ctx, causeKey{}, &cause))
	code := status.Code(err)
	if refusal, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = refusal.Code()
	}
	switch {
	case err == nil:
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		err = kv.ErrLeaseGone
	case errors.Is(err, rpctypes.ErrRequestTooLarge), errors.Is(err, rpctypes.ErrTooManyOps):
		err = fmt.Errorf("%w: %w", kv.ErrTooLarge, err)
	case s.client.Ctx().Err() != nil:
		err = kv.ErrClosed
	case errors.Is(ctx.Err(), context.Canceled):
		err = context.Cause(ctx)
	case ctx.Err() != nil, code == codes.DeadlineExceeded:
		err = fmt.Errorf("%w: %s did not answer in time%s", kv.ErrUnreachable, s.where, cause)
	case code == codes.Unavailable:
		err = fmt.Errorf("%w: %s: %w", kv.ErrUnreachable, s.where, err)
	default:
		err = fmt.Errorf("%s: %w", s.where, err)
	}
	return response, err
}

func entryOf(pair *mvccpb.KeyValue) kv.Entry {
	return kv.Entry{Key: string(pair.Key), Value: pair.Value, Revision: pair.ModRevision}
}

func (s *store) read(ctx context.Context, key string, opts ...clientv3.OpOption) (entries []kv.Entry, revision int64, _ error) {
	response, err := call(ctx, s, func(ctx context.Context) (*clientv3.GetResponse, error) { return s.client.Get(ctx, key, opts...) })
	if err != nil {
		return nil, 0, err
	}
	for _, pair := range response.Kvs {
		entries = append(entries, entryOf(pair))
	}
	return entries, response.Header.Revision, nil
}

func (s *store) Get(ctx context.Context, key string) (kv.Entry, error) {
	entries, _, err := s.read(ctx, key)
	if len(entries) == 0 {
		return kv.Entry{Key: key}, err
	}
	return entries[0], nil
}

func (s *store) List(prefix string) ([]kv.Entry, error) {
	entries, _, err := s.read(s.client.Ctx(), prefix, clientv3.WithPrefix())
	return entries, err
}

func (s *store) Swap(ops ...kv.Op) (int64, error) {
	if err := kv.CheckLimits(ops); err != nil {
		return 0, err
	}
	var (
		conditions []clientv3.Cmp
		writes     []clientv3.Op
	)
	for _, op := range ops {
		if op.Revision != kv.Any {
			conditions = append(conditions, clientv3.Compare(clientv3.ModRevision(op.Key), "=", op.Revision))
		}
		if op.Delete {
			writes = append(writes, clientv3.OpDelete(op.Key))
		} else if op.Value != nil {
			writes = append(writes, clientv3.OpPut(op.Key, string(op.Value), clientv3.WithLease(clientv3.LeaseID(op.Lease))))
		}
	}
	response, err := call(s.client.Ctx(), s, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return s.client.Txn(ctx).If(conditions...).Then(writes...).Commit()
	})
	if err != nil {
		return 0, err
	} else if !response.Succeeded {
		return 0, kv.ErrConflict
	}
	return response.Header.Revision, nil
}

func (s *store) Grant(ctx context.Context, ttl time.Duration) (kv.Lease, error) {
	response, err := call(ctx, s, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		return s.client.Grant(ctx, int64((ttl+time.Second-1)/time.Second))
	})
	if err != nil {
		return 0, err
	}
	return kv.Lease(response.ID), nil
}

func (s *store) Renew(ctx context.Context, lease kv.Lease) error {
	_, err := call(ctx, s, func(ctx context.Context) (*clientv3.LeaseKeepAliveResponse, error) {
		return s.client.KeepAliveOnce(ctx, clientv3.LeaseID(lease))
	})
	return err
}

func (s *store) Revoke(ctx context.Context, lease kv.Lease) error {
	_, err := call(ctx, s, func(ctx context.Context) (*clientv3.LeaseRevokeResponse, error) {
		return s.client.Revoke(ctx, clientv3.LeaseID(lease))
	})
	if errors.Is(err, kv.ErrLeaseGone) {
		return nil
	}
	return err
}

func (s *store) Close() error {
	if err := s.client.Close(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
