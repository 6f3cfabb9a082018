"""Each row is a statement that cannot mean one model, and words that its error must have."""

import pytest

from specc import limits
from specc.errors import SpeccError
from support.small_spec import PRELUDE, extended

REFUSALS = """
x = ratnig | Did you mean 'rating'?
x = x + 1 | before it has a value
x = cond == a | needs quotes
x = hit == TRUE | True is written 1
x = cond == "aa" | Did you mean 'a'?
x = "a" | only be a label
x = 1e999 | too large
x = inv_logit(m) | Did you mean 'logistic'?
x = m(1 + y) | To multiply
x = Normal(0, 1) | not a value
observe y ~ Point(0) | only be an arm of a Mixture
observe y ~ Mixture(0.5: Shifted(Point(0), 1), 0.5: Normal(m, s)) | only be an arm of a Mixture
observe y ~ Mixture(0.5: Point(m), 0.5: Normal(m, s)) | depends on the parameter 'm'
observe y ~ Shifted(Hurdle(0.5, LogNormal(m, s)), s) | depends on the parameter 's'
observe n ~ Mixture(0.5: Point(2.5), 0.5: Poisson(s)) | whole numbers
observe y ~ Hurdle(1.5, LogNormal(m, s)) | Hurdle's p must be between 0 and 1
observe n ~ Hurdle(0.5, Shifted(Poisson(s), -2)) | cannot be negative
observe y ~ Hurdle(0.5, ZeroInflated(0.5, Normal(m, s))) | all the zeros itself
observe choice ~ ZeroInflated(0.5, Categorical(q)) | does not describe one number
observe y, hit ~ Hurdle(0.5, Wiener(m, s, 0.5, 0)) | does not describe one number
observe y, choice ~ Race(Hurdle(0.5, LogNormal(q, s))) | two runners tie
observe y ~ Mixture(0.5: VonMises(m, s) in [0, 1], 0.5: Normal(m, s)) | cannot be truncated
x ~ ZeroInflated(0.5, Normal(0, 1)) | multiply it by a switch
x = cond * 2 | is a factor
x = cond == g | labels of 'g'
x = g == n | is a number
x = cond < "b" | no order
x = if y then 1 else 0 | not a true-or-false
x = max(y, 0) | maximum(a, b)
x = sum(y) | 'd' of sum
x = sum(u, t) | does not vary along 't'
x = sum(y, tt) | Did you mean 't'?
x = size(choice) | points into the dimension 'arm'
x = sum(y, t, group=n) | factor column
x = value(cond) | labels that are numbers
x = match(cond, "a": 1) | 'b' has none
x = match(cond, "a": 1, "a": 2) | twice
x = lag(y, t, m) | parameter 'm'
x = lag(y, t, -1) | whole number
x = m[1] | single value
x = u[cond] | no dimension 'cond'
x = v[n] | is a number
x = v[4] | not a label
x = v[1, 2] | too many subscripts
x = v[1:2] | range
S = R * v ; x = S[1, 2] | Name the axis
x = R[k] | Name the axis
x[k] = y | 'y' has one value for each 't'
x[k, k] = 1 | [k, k']
x[t, g] = u[g] | could mean
x[g] = sum(y * u[g], t) | could mean
x = logcdf(VonMises(0, 1), y) | no cumulative
m = 1 | already declared on line 8
y ~ Normal(0, 1) | 'observe'
const x = m | parameter 'm'
const x = y | single number
dim k = 2 | already declared
dim m = 2 | names a parameter
dim j' = 2 | prime
dim j = 2.5 | whole number
dim j = (1, 1.0) | twice
dim j = (a, b) | double quotes
def f(a) = a * m | Pass 'm'
def f(a) = f(a) | call itself
def f(a, a) = a | twice
def f(a) = a[g] ; x = f(u) | Pass 'g'
def f(a) = 1 ; x = f(nothing) | unknown name
table o from "o" { z: float } | Did you mean 'real'?
table o from "o" { k: factor } | 'factor of k'
table o from "o" { z[k]: real = "z" } | "z{k}"
table o from "o" { z[o]: real } | wide column
table o from "o" { z: ordered } | lowest to highest
table o from "o" { z: factor in [0, 1] } | not bounds
table o from "o" { z: real } where y > 0 | a row of 'o'
table o from "o" { z: real } where z > m | parameter 'm'
x ~ normal(0, 1) | Did you mean 'Normal'?
x ~ Normal(mu=0, sigma=1) | Did you mean 'mean'?
x ~ Normal(0, sigma=1) | Did you mean 'sd'?
x ~ Normal(0, mean=1) | twice
x ~ Normal(0, 1, 2) | too many
x ~ Normal(0, 0) | must be positive, not 0
x ~ Normal(inf, 1) | finite
x ~ Binomial(2.5, 0.5) | whole number
x ~ Uniform(1, 0) | below
x ~ exp(1) | expected a distribution
x ~ Normal(v, 1) | 'v' has one value for each 'k'
x ~ Normal(0, 1) in [1, 0] | below
x ~ Normal(0, 1) in [0, 1] in [0, 2] | twice
x ~ Normal(0, 1) noncentred | Did you mean 'noncentered'?
x ~ Normal(0, 1) censored [0, 1] | only data
x ~ VonMises(0, 1) in [0, 1] | cannot be truncated
b = if m > 0 then 0 else -inf ; x ~ Normal(0, 1) in [b, 1] | infinite
z ~ Bernoulli(0.5) ; x ~ Uniform(z, 2) | latent 'z'
z ~ Bernoulli(0.5) ; x[k] ~ Normal(z, 2) ordered | latent 'z'
x ~ Density(m) | only describe data
x ~ Wiener(1, 1, 0.5, 0) | only describe data
x[arm] ~ Multinomial(3, q) | only describe data
x ~ Poisson(3) | finite list
x ~ Dirichlet(1, over=k) | runs along 'k'
x[g, k] ~ Dirichlet(exp(u)) | over=g or over=k
x[k] ~ LKJ(2) | matrix
x[k] ~ MvNormal(0, scale=1) | corr=
x[k] ~ MvNormal(0, corr=v) | matrix
x[k] ~ MvNormal(v[k'], corr=R) | cannot vary along
x[arm] ~ Categorical(q, over=arm) | uses up
x ~ Normal(0, 1) ordered | with a dimension
x[g, k] ~ Normal(0, 1) ordered | ordered(k)
x[k] ~ Dirichlet(1) ordered | one number
x[k] ~ Normal(v, 1) ordered | cannot be normalised
x[k] ~ Normal(0, 1) in [index(k), 9] ordered | same all along
x ~ Gamma(1, 1) noncentered | 'noncentered' needs
x ~ Normal(0, 1) in [0, 1] noncentered | 'noncentered' needs
x ~ Bernoulli(0.5) centered | summed out
chain ~ Normal(0, 1) | sampler's chains
report k = 1 | is a dimension
observe y ~ Normal(u, 1) | Did you mean 'u[g]'?
observe y - m ~ Normal(0, 1) | parameter 'm'
observe y ~ Normal(0, 1) where y > m | parameter 'm'
observe y ~ Normal(0, 1) where w > 0 | 'w' has one value for each 'k'
observe y ~ Normal(0, 1) ordered | for parameters
observe n ~ Binomial(floor(s), 0.5) | continuous parameter 's'
observe cond ~ Bernoulli(0.5) | is a factor
observe cond ~ Categorical(q) | 'factor of arm'
observe hit ~ Categorical(q) | 'factor of arm'
dim j = (0, 1) ; observe n ~ Categorical(0.5, over=j) | 'factor of j'
observe g ~ OrderedLogistic(0, v) | in order
observe rating ~ OrderedLogistic(0, q) | 3 cuts
observe y ~ Wiener(1, 1, 0.5, 0) | two outcomes
observe y, hit ~ Normal(0, 1) | one outcome
observe y, choice ~ Wiener(1, 1, 0.5, 0) | upper boundary
observe y, choice ~ Race(Wald(1, 1)) | nothing here varies
observe y, choice ~ Race(VonMises(q, 1)) | cannot run in a Race
observe y ~ Mixture(0.5: Normal(0, 1), 0.5: Poisson(1)) | discrete and continuous
observe y ~ Mixture(0.5: Normal(0, 1), 0.5: Wiener(1, 1, 0.5, 0)) | same kind of outcome
observe y ~ Mixture(0.5: Normal(0, 1), 0.6: Normal(1, 1)) | sum to 1.1
observe y ~ Mixture(u: Normal(0, 1), 1 - u: Normal(1, 1)) | Did you mean 'u[g]'?
observe y ~ Mixture(0.5: Normal(0, 1), 0.5: VonMises(0, 1)) in [0, 1] | VonMises has no
observe y ~ Shifted(Flat(), 1) | proper
z[k] ~ Bernoulli(0.5) ; observe y ~ Normal(sum(z, k), 1) | cannot sum out 'z'
recur k { a starts 0 then a } | not one
recur t by y { a starts 0 then a } | factor
recur t { a starts 0 then gap } ; x = missing(a) | cannot see into
recur t { a = 1 } | needs a state
recur t { a starts 0 then a + v } | the state 'a'
recur t { a starts 0 then a, b starts a then b } | cannot use 'a'
recur t { a starts 0 then mean(a, t) } | current row
recur t { a starts 0 then a[t=1] } | current row
recur t { a starts 0 then lag(b, t, 1), b = a } | current row
recur t { a starts 0 then a, b = d, d = a } | before it has a value
recur t { a[g] starts 0 then a + (g == g) } | could mean
recur t { a starts 0 then a + m } ; observe a ~ Normal(0, 1) | parameter 'm'
"""


@pytest.mark.parametrize("row", REFUSALS.strip().split("\n"))
def test_refusal(row):
    statements, words = row.split(" | ")
    with pytest.raises(SpeccError) as caught:
        extended(statements.replace(" ; ", "\n"))
    assert words in caught.value.message
    assert caught.value.span.line > PRELUDE.count("\n")
    assert caught.value.span.text in statements


def chain(template, count):
    return "\n".join(template.format(i=i, previous=i - 1) for i in range(1, count + 1))


OVERSIZED = {
    "text": "#" * limits.SPEC_BYTES,
    "parentheses": "x = " + "(" * 5000 + "1" + ")" * 5000,
    "sum": "x = " + "+".join(["m"] * 5000),
    "match": "x = match(g, " + ", ".join(f"{i}: {i}" for i in range(2000)) + ")",
    "doubling defs": "def f0(a) = a + a\n" + chain("def f{i}(a) = f{previous}(f{previous}(a))", 40) + "\nx = f40(m)",
    "idle defs": "def f0(a) = a\n" + chain("def f{i}(a) = f{previous}(f{previous}(a))", 40) + "\nx = f40(m)",
    "deep defs": "def f0(a) = a\n" + chain("def f{i}(a) = f{previous}(a)", 1000) + "\nx = f1000(m)",
    "definitions": "x0 = m\n" + chain("x{i} = x{previous} + 1", 1000),
    "priors": "x0 = m\n" + chain("x{i} ~ Uniform(x{previous}, 9)", 500),
    "recurrences": "x0 = m\n" + chain("recur t {{ a{i} starts 0 then x{previous}, x{i} = a{i} }}", 300),
    "labels": "dim j = 1e12",
    "cells": "dim j = 10000\nx = index(j) * index(j')",
    "parameters": "dim j = 2000\nx[j, j'] ~ Normal(0, 1)",
    "dimensions": chain("dim j{i} = c", 40) + "\nx = " + " + ".join(f"index(j{i})" for i in range(1, 41)),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_limits(kind):
    with pytest.raises(SpeccError, match=r"m\.cog:\d+: .* limit of"):
        extended(OVERSIZED[kind])


def test_the_deepest_expressions_within_the_limit_are_read():
    depth = limits.NESTING - 2
    model = extended(f"x = {'exp(' * depth}m{')' * depth}\nz = {' + '.join(['m'] * depth)}")
    assert [define.value.depth for define in model.definitions.values()] == [depth + 1, depth]
