package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
	clusternode "github.com/spillway-db/spillway/internal/engine/node"
	"github.com/spillway-db/spillway/internal/topology"
)

// metadataFlags say where a cluster keeps its tables.
type metadataFlags struct {
	Etcd      string `placeholder:"HOST:PORT,..." help:"The cluster's etcd. Default: 127.0.0.1:2379, where a controller without this flag runs its own."`
	DeepStore string `placeholder:"DIR-or-s3://..." help:"Where the segments are, for every node to read and write. Default: the controller's, which by default is in its data directory."`
}

func (f metadataFlags) metadata() clusternode.Metadata { return clusternode.Metadata(f) }

// roleFlags are the flags of a process that has one role in a cluster.
type roleFlags struct {
	metadataFlags
	DataDir   string `placeholder:"DIR" help:"This node's own directory. Default: spillway-ROLE, in the current one."`
	RPC       string `name:"rpc" default:"127.0.0.1:0" placeholder:"ADDR" help:"Where to listen for other nodes. Default: any free port on loopback."`
	Advertise string `placeholder:"HOST" help:"The name by which others reach this node. Default: the host of --rpc, or else this machine's name."`
	ID        string `name:"id" placeholder:"NAME" help:"The node's name in the cluster. Default: one that is kept in the data directory."`
	Child     bool   `hidden:""` // Of the cluster command.
	servingFlags
}

type controllerCommand struct {
	roleFlags
	controllerFlags
	EtcdListen string `placeholder:"ADDR" help:"Where its own etcd listens, if there is no --etcd. Default: 127.0.0.1:2379."`
}

// Run is the command.
func (c *controllerCommand) Run(flags *engineFlags) error {
	if c.Etcd != "" && c.EtcdListen != "" {
		return usageError{errors.New("--etcd-listen is for the controller's own etcd, and with --etcd it runs none")}
	}
	o := clusternode.Options{Role: topology.Controller, EtcdListen: cmp.Or(c.EtcdListen, clusternode.DefaultEtcd)}
	return c.run(flags, roleController, o, c.controllerFlags.addresses())
}

type brokerCommand struct {
	roleFlags
	brokerFlags
}

// Run is the command.
func (c *brokerCommand) Run(flags *engineFlags) error {
	return c.run(flags, roleBroker, clusternode.Options{Role: topology.Broker}, c.brokerFlags.addresses())
}

type serverCommand struct {
	roleFlags
	HTTP string `name:"http" default:"127.0.0.1:8097" placeholder:"ADDR" help:"Where to serve /health and /metrics, or off. Default: ${default}."`
}

// Run is the command.
func (c *serverCommand) Run(flags *engineFlags) error {
	return c.run(flags, roleServer, clusternode.Options{Role: topology.Server}, addresses{"http": c.HTTP})
}

var errNoDatabase = usageError{errors.New("a cluster takes no --db, as its tables are in etcd and the deep store; 'spillway import' copies a database into one")}

func (f *roleFlags) run(flags *engineFlags, role roles, o clusternode.Options, at addresses) error {
	if flags.DB != nil {
		return errNoDatabase
	}
	cfg := config.Default()
	cfg.Node.EmbedsEtcd = role == roleController && strings.TrimSpace(f.Etcd) == ""
	if f.Child {
		flags.followParent()
	}
	n, err := newNode(role, cfg, flags, f.servingFlags, at)
	if err != nil {
		return err
	}
	o.Version, o.Metadata, o.ID, o.RPC, o.Advertise = version(), f.metadata(), f.ID, f.RPC, f.Advertise
	o.DataDir = cmp.Or(f.DataDir, "spillway-"+string(o.Role))
	if n.child = f.Child; n.child { // The children of a parent that was killed may still be stopping.
		o.LockWait = n.cfg.Serving.ShutdownGrace + stopMargin
	}
	if n.member, err = clusternode.New(o, n.cfg, n.log); err != nil {
		return usageError{err}
	}
	limitHeap(n.cfg, 0)
	defer func() {
		if err := n.member.Close(); err != nil {
			warn(fmt.Sprint("cannot leave the cluster cleanly: ", err))
		}
	}()
	err = flags.supervise(func(ctx context.Context) error { return cmp.Or(n.member.Join(ctx), context.Cause(ctx)) })
	if errors.Is(err, errInterrupted) {
		return nil
	} else if err != nil {
		return err
	}
	m := n.member
	n.cfg, n.log, n.id, n.dataDir, n.cluster, n.store = m.Config, m.Log, m.Cluster.ID(), m.Config.Node.DataDir, m.Cluster, m.Store
	return n.run(flags, m.Hooks(context.Background()))
}
