package opstats

// Snapshot is a tree's counters at one moment, as plain data to send elsewhere.
type Snapshot struct {
	Type, Name, Detail string
	Counters           []int64 // By Key. A reader skips those that it does not know.
	Children           []*Snapshot
	EstimatedRows      int64
	Confidence         string
}

// Snapshot copies the tree.
func (n *Node) Snapshot() *Snapshot {
	if n == nil {
		return nil
	}
	s := &Snapshot{Type: n.Type, Name: n.Name, Detail: n.Detail, EstimatedRows: n.EstimatedRows, Confidence: n.Confidence}
	for key := range NumKeys {
		s.Counters = append(s.Counters, n.Get(key))
	}
	for _, child := range n.Children {
		s.Children = append(s.Children, child.Snapshot())
	}
	return s
}

// Node returns the tree that s was taken of.
func (s *Snapshot) Node() *Node {
	if s == nil {
		return nil
	}
	n := &Node{Type: s.Type, Name: s.Name, Detail: s.Detail, EstimatedRows: s.EstimatedRows, Confidence: s.Confidence}
	for key, value := range s.Counters[:min(len(s.Counters), int(NumKeys))] {
		n.Add(Key(key), value)
	}
	for _, child := range s.Children {
		if child != nil {
			n.Children = append(n.Children, child.Node())
		}
	}
	return n
}
