package querygen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Feature names a piece of SQL that a query uses.
type Feature string

// The features of every generator.
const (
	Doubles    Feature = "double"
	Decimals   Feature = "decimal"
	Blobs      Feature = "blob"
	Dates      Feature = "date"
	Timestamps Feature = "timestamp"
	Arrays     Feature = "array"
	Structs    Feature = "struct"

	GroupBy           Feature = "group-by"
	GlobalAggregate   Feature = "global-aggregate"
	GroupingSets      Feature = "grouping-sets"
	Having            Feature = "having"
	SelectDistinct    Feature = "select-distinct"
	SortedInput       Feature = "sorted-input"
	SortedPrefix      Feature = "sorted-prefix"
	AggregateFilter   Feature = "aggregate-filter"
	DistinctAggregate Feature = "distinct-aggregate"
	SeveralDistincts  Feature = "several-distincts"
	Variance          Feature = "variance"
	Covariance        Feature = "covariance"
	BoolAggregate     Feature = "bool-aggregate"
	BitAggregate      Feature = "bit-aggregate"
	ArgMinMax         Feature = "arg-min-max"
	Quantile          Feature = "quantile"
	OrderedAggregate  Feature = "ordered-aggregate"
	DerivedTable      Feature = "derived-table"
	OrderBy           Feature = "order-by"
	Limit             Feature = "limit"
)

// The features that Options.All adds.
const (
	InnerJoin      Feature = "inner-join"
	OuterJoin      Feature = "outer-join"
	FullJoin       Feature = "full-join"
	CrossJoin      Feature = "cross-join"
	SemiJoin       Feature = "semi-anti-join"
	JoinResidual   Feature = "join-residual"
	NonEquiJoin    Feature = "non-equi-join"
	AsofJoin       Feature = "asof-join"
	UsingJoin      Feature = "using-join"
	LateralJoin    Feature = "lateral-join"
	ScalarSubquery Feature = "scalar-subquery"
	InSubquery     Feature = "in-subquery"
	NotInSubquery  Feature = "not-in-subquery"
	Exists         Feature = "exists"
	AnyAll         Feature = "any-all"
	Correlated     Feature = "correlated"
	NestedSubquery Feature = "nested-subquery"
	Ranking        Feature = "window-ranking"
	WindowValue    Feature = "window-value"
	WindowTotal    Feature = "window-aggregate"
	RowsFrame      Feature = "rows-frame"
	RangeFrame     Feature = "range-frame"
	GroupsFrame    Feature = "groups-frame"
	Exclude        Feature = "exclude"
	IgnoreNulls    Feature = "ignore-nulls"
	NamedWindow    Feature = "named-window"
	Qualify        Feature = "qualify"
	Union          Feature = "union"
	Intersect      Feature = "intersect"
	Except         Feature = "except"
	CTE            Feature = "cte"
	RecursiveCTE   Feature = "recursive-cte"
)

// Features lists what queries may use under these options.
func (o Options) Features() []Feature {
	features := []Feature{
		Doubles, Decimals, Blobs, Dates, Timestamps, Arrays, Structs, GroupBy, GlobalAggregate, GroupingSets,
		Having, SelectDistinct, SortedInput, SortedPrefix, AggregateFilter, DistinctAggregate, SeveralDistincts,
		Variance, Covariance, BoolAggregate, BitAggregate, ArgMinMax, Quantile, OrderedAggregate, DerivedTable,
		OrderBy, Limit,
	}
	if o.All {
		features = append(features,
			InnerJoin, OuterJoin, FullJoin, CrossJoin, SemiJoin, JoinResidual, NonEquiJoin, AsofJoin, UsingJoin,
			LateralJoin, ScalarSubquery, InSubquery, NotInSubquery, Exists, AnyAll, Correlated, NestedSubquery,
			Ranking, WindowValue, WindowTotal, RowsFrame, RangeFrame, GroupsFrame, Exclude, IgnoreNulls,
			NamedWindow, Qualify, Union, Intersect, Except, CTE, RecursiveCTE)
	}
	return slices.DeleteFunc(features, func(f Feature) bool { return slices.Contains(o.Without, f) })
}

// The floors of Coverage.Check.
const (
	// RowsFloor is the least share of queries that return a row.
	RowsFloor = 0.70
	// FeatureFloor is the least share of queries that use each feature.
	FeatureFloor = 0.003
	// FeatureSample is the number of queries from which FeatureFloor applies.
	FeatureSample = 2000
)

// Coverage counts what the queries whose answers agreed went through. Its zero value is ready.
type Coverage struct {
	Queries, WithRows, Spilled int
	Features                   map[Feature]int
}

// Add counts one query.
func (c *Coverage) Add(q Query, rows int, spilled bool) {
	if c.Features == nil {
		c.Features = map[Feature]int{}
	}
	c.Queries++
	if rows > 0 {
		c.WithRows++
	}
	if spilled {
		c.Spilled++
	}
	for _, f := range q.Features {
		c.Features[f]++
	}
}

// Share returns count as a fraction of the queries.
func (c *Coverage) Share(count int) float64 {
	return float64(count) / float64(max(c.Queries, 1))
}

// Check fails if too few queries returned rows, spilled or used some feature.
// Features are not checked where some were left out, since that takes others with it.
func (c *Coverage) Check(options Options, spillFloor float64) error {
	var missed []string
	require := func(what string, count int, floor float64) {
		if share := c.Share(count); share < floor {
			missed = append(missed, fmt.Sprintf("%.1f%% of queries %s, below %.1f%%", 100*share, what, 100*floor))
		}
	}
	require("returned rows", c.WithRows, RowsFloor)
	require("spilled", c.Spilled, spillFloor)
	if c.Queries >= FeatureSample && len(options.Without) == 0 {
		for _, f := range options.Features() {
			require("used "+string(f), c.Features[f], FeatureFloor)
		}
	}
	if len(missed) > 0 {
		return errors.New(strings.Join(missed, "; "))
	}
	return nil
}
