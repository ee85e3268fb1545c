package stage

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/scanfilter"
)

// strategy is how the rows of a join's sides come together.
type strategy uint8

const (
	onBroker strategy = iota
	copyRight
	copyLeft
	byKeys
)

func (c *cutter) join(n *plan.Join) fragment {
	right, left := c.input(n.Right), c.input(n.Left)
	keys := n.Equalities(n.On)
	places := sharedPlaces(left, right, keys)
	leftKeys, rightKeys := pick(keys.Left, places), pick(keys.Right, places)
	how := c.choose(n, left, right, leftKeys, rightKeys)

	var held *plan.Stage // The right side's rows, if they are read for their keys too.
	switch how {
	case onBroker:
		left = c.gather(left)
	case copyLeft:
		left = c.send(left, plan.Stage{Route: plan.Broadcast})
	case byKeys:
		if !left.isHashedBy(leftKeys) {
			left = c.shuffle(left, leftKeys)
		}
	}
	scans := c.distantScans(n, &left, keys)
	if len(scans) > 0 && how != copyRight {
		held = c.hold(right, right.node.Columns())
		right.node = c.receive(held).node
	}
	switch how {
	case onBroker:
		right = c.gather(right)
	case copyRight:
		right = c.send(right, plan.Stage{Route: plan.Broadcast, Kept: len(scans) > 0})
		held = right.node.(*plan.Receive).From
	case byKeys:
		if !right.isHashedBy(rightKeys) {
			right = c.shuffle(right, rightKeys)
		}
	}
	c.sieve(scans, held)
	return fragment{node: c.over(n, left.node, right.node), onServers: how != onBroker, hashed: hashedAfter(n, how, left, right, keys)}
}

// sharedPlaces returns which of a join's keys to divide both sides by: if it can, those that one is divided by already.
func sharedPlaces(left, right fragment, keys plan.Equalities) (places []int) {
	if places = left.keyPlaces(keys.Left); places == nil {
		places = right.keyPlaces(keys.Right)
	}
	if places == nil {
		for k := range keys.Left {
			places = append(places, k)
		}
	}
	return places
}

func pick(keys []expr.Expr, places []int) (picked []expr.Expr) {
	for _, place := range places {
		picked = append(picked, keys[place])
	}
	return picked
}

func (f fragment) isHashedBy(keys []expr.Expr) bool {
	return slices.EqualFunc(f.hashed, keys, func(holders []*expr.Column, key expr.Expr) bool {
		column, ok := key.(*expr.Column)
		return ok && placeOf(holders, column) >= 0
	})
}

// buildBytes is how many bytes can be sent for the cost of putting a row into a hash table.
const buildBytes = 32

// choose returns the strategy that moves and indexes the least. Work on the broker counts once for each idle server.
func (c *cutter) choose(n *plan.Join, left, right fragment, leftKeys, rightKeys []expr.Expr) strategy {
	if c.OneJoin || !left.onServers && !right.onServers || c.mayBeEndless(left) {
		return onBroker
	}
	leftBytes, rightBytes, servers := c.bytes(n.Left), c.bytes(n.Right), float64(c.Servers)
	buildsAgain := c.rows(n.Right) * buildBytes * (servers - 1)
	costs := []float64{onBroker: (leftBytes+rightBytes)*servers + buildsAgain, copyRight: math.Inf(1), copyLeft: math.Inf(1), byKeys: math.Inf(1)}
	// A side can be copied unless the join must know that one of its rows matched on no server, or on several.
	if left.onServers && !slices.Contains([]plan.JoinKind{plan.Right, plan.Full, plan.RightSemi, plan.RightAnti}, n.Kind) {
		costs[copyRight] = rightBytes*servers + buildsAgain
		if fits := float64(c.Memory) / 4; rightBytes > fits { // Every server would spill the copy, and its left rows with it.
			costs[copyRight] += 2 * (leftBytes + rightBytes*servers)
		}
	}
	if right.onServers && n.AsOf == nil && slices.Contains([]plan.JoinKind{plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti}, n.Kind) {
		costs[copyLeft] = leftBytes * servers
	}
	if len(leftKeys) > 0 {
		if costs[byKeys] = 0; !left.isHashedBy(leftKeys) {
			costs[byKeys] += leftBytes
		}
		if !right.isHashedBy(rightKeys) {
			costs[byKeys] += rightBytes
		}
	}
	return strategy(slices.Index(costs, slices.Min(costs)))
}

// hashedAfter returns how the output of a join is divided. A side that is padded with NULLs no longer tells.
func hashedAfter(n *plan.Join, how strategy, left, right fragment, keys plan.Equalities) (hashed [][]*expr.Column) {
	leftTells := how != copyLeft && slices.Contains([]plan.JoinKind{plan.Inner, plan.Left, plan.Single, plan.Semi, plan.Anti, plan.Mark}, n.Kind)
	rightTells := how != copyRight && slices.Contains([]plan.JoinKind{plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti}, n.Kind)
	switch {
	case how == onBroker:
		return nil
	case leftTells:
		hashed = slices.Clone(left.hashed)
	case rightTells:
		hashed = slices.Clone(right.hashed)
	}
	if n.Kind != plan.Inner {
		return hashed
	}
	for i := range hashed {
		for k := range keys.Left {
			l, isColumn := keys.Left[k].(*expr.Column)
			r, isColumnToo := keys.Right[k].(*expr.Column)
			if isColumn && isColumnToo && (placeOf(hashed[i], l) >= 0 || placeOf(hashed[i], r) >= 0) {
				hashed[i] = with(with(hashed[i], l), r)
			}
		}
	}
	return hashed
}

// distantScan is a scan in an earlier stage than a join, of which the join wants only rows that match its right side.
type distantScan struct {
	at         *plan.Node
	key, right *expr.Column
}

// distantScans returns the scans that are worth telling of a join's keys, and that are
// beyond the reach of the filters that it hands down within its own stage.
func (c *cutter) distantScans(n *plan.Join, left *fragment, keys plan.Equalities) (scans []distantScan) {
	const leastGain = 8
	rows := c.rows(n.Right)
	if !n.DropsLoneProbes() || n.AsOf != nil || c.OneJoin || rows > c.largestScan(n.Right)/2 && !c.Scatter {
		return nil
	}
	for k, key := range keys.Left {
		right, ok := keys.Right[k].(*expr.Column)
		if !ok || keys.NullsEqual[k] || !scanfilter.BloomTakes(key.Type()) {
			continue
		}
		var follow func(at *plan.Node, e expr.Expr, distant bool)
		follow = func(at *plan.Node, e expr.Expr, distant bool) {
			plan.Origins(at, e, func(leaf *plan.Node, column *expr.Column) {
				switch source := (*leaf).(type) {
				case *plan.Receive:
					if !source.From.Kept {
						follow(&source.From.Root, column, true)
					}
				case *plan.Scan:
					_, onServers := c.scans[source]
					known := slices.ContainsFunc(scans, func(s distantScan) bool { return s.at == leaf })
					if distant && onServers && !known && (c.Scatter || rows*leastGain*float64(c.Servers)/2 < c.rows(source)) {
						scans = append(scans, distantScan{leaf, column, right})
					}
				}
			})
		}
		follow(&left.node, key, false)
	}
	return scans
}

func (c *cutter) largestScan(n plan.Node) (rows float64) {
	plan.Walk(n, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			rows = max(rows, float64(scan.Table.Rows()))
		}
	})
	return rows
}

// sieve puts a semi join over each scan, with the keys in the rows that from keeps.
func (c *cutter) sieve(scans []distantScan, from *plan.Stage) {
	for _, scan := range scans {
		key := c.query.IDs.NewColumn(scan.right.Name, scan.right.Of)
		only := &plan.Receive{From: from, Fields: []int{placeOf(from.Output, scan.right)}, Output: []*expr.Column{key}}
		wanted := fragment{node: c.like(from.Root, only), onServers: from.ToServers()}
		if from.Route != plan.Broadcast {
			wanted = c.send(wanted, plan.Stage{Route: plan.Broadcast})
		}
		*scan.at = c.like(*scan.at, &plan.Join{
			Kind: plan.Semi, Left: *scan.at, Right: wanted.node, On: []expr.Expr{&expr.Compare{Op: expr.Eq, Left: scan.key, Right: key}},
		})
	}
}
