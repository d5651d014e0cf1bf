package members

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// checkView refuses a link to a view that its topology does not have. A link may be made before
// its topology is deployed, so one that cannot be asked passes.
func (d *Directory) checkView(ctx context.Context, view string) error {
	if view == "" {
		return nil
	}
	name, operator, _ := strings.Cut(view, "/")
	reply, _ := d.Control.Command(ctx, name, &wire.Command{})
	if reply == nil || reply.Status.State == wire.State_STATE_REMOVED {
		return nil
	}
	var shown []string
	for _, op := range reply.Status.Operators {
		if op.View != nil {
			shown = append(shown, op.Name)
		}
	}
	const remedy = "add one, such as `view: {type: table}`, and deploy it again"
	switch {
	case slices.Contains(shown, operator), operator == "" && len(shown) > 0:
		return nil
	case len(shown) == 0:
		return api.Errorf(http.StatusNotFound, "no operator of %s has a view; %s", name, remedy)
	case slices.ContainsFunc(reply.Status.Operators, func(op *wire.StatusOperator) bool { return op.Name == operator }):
		return api.Errorf(http.StatusNotFound, "%s has no view; %s, or take one of: %s", view, remedy, strings.Join(shown, ", "))
	}
	return api.Errorf(http.StatusNotFound, "%s has no operator %q with a view; %s", name, operator, suggest.Remedy(operator, shown))
}
