package main

import (
	"context"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func TestANamespaceIsAskedAboutBeforeAPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		granted string
		want    authorizer.Decision
		asked   []string
	}{
		"granted the namespace": {"", authorizer.DecisionAllow, []string{""}},
		"granted this policy":   {"policy=web", authorizer.DecisionAllow, []string{"", "policy=web"}},
		"granted another":       {"policy=cart", authorizer.DecisionNoOpinion, []string{"", "policy=web"}},
	} {
		t.Run(name, func(t *testing.T) {
			var asked []string
			apiServer := authorizer.AuthorizerFunc(func(_ context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
				requirements, err := request.GetLabelSelector()
				selector := labels.NewSelector().Add(requirements...).String()
				asked = append(asked, selector)
				if selector == test.granted && request.GetNamespace() == "shop" {
					return authorizer.DecisionAllow, "", err
				}
				return authorizer.DecisionNoOpinion, "", err
			})
			web, _ := labels.SelectorFromSet(labels.Set{"policy": "web"}).Requirements()
			got, _, err := namespaceFirst(apiServer).Authorize(t.Context(), authorizer.AttributesRecord{Namespace: "shop", LabelSelectorRequirements: web})
			if got != test.want || err != nil || !slices.Equal(asked, test.asked) {
				t.Errorf("got %v and %v after asking %q; want %v after %q", got, err, asked, test.want, test.asked)
			}
		})
	}
}
