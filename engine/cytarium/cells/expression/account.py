"""What a fit did, in the words of a paper's methods section."""

from cytarium.cells.expression.fit import CellFit
from cytarium.cells.expression.parameters import ClusterParameters
from cytarium.wording import listed

_PAPER = "Zhao et al., 2022"
_NMF = "non-negative matrix factorisation (NMF; Lee and Seung, 1999)"
_LEIDEN = "the Leiden algorithm (Traag et al., 2019)"
_FACTORISATIONS = {
    "scspac": f"scSPaC ({_PAPER}), a self-paced {_NMF}",
    "sscspac": f"sscSPaC ({_PAPER}), a self-paced {_NMF} under the l2,1 norm",
    "nmf": _NMF,
    "l21nmf": f"{_NMF} under the l2,1 norm",
    "onmf": "orthogonal non-negative matrix factorisation (NMF; Ding et al., 2006)",
}
_WITHOUT_PACING = {"scspac": "nmf", "sscspac": "l21nmf"}


def account_of_fit(parameters: ClusterParameters, fit: CellFit) -> str:
    method, clustering = parameters.method, fit.clustering
    genes = f"the log-normalised values of {len(clustering.genes):,} variable genes"
    count = clustering.factors.shape[1]
    if method == "default":
        paced = f", self-paced after scSPaC ({_PAPER})" if parameters.paced else ""
        sentences = [
            f"Cells were clustered by Cytarium's own method, on {genes}. Two selections of these "
            f"were each reduced at three ranks by {_NMF}{paced}."
        ]
        if fit.suspect is not None and fit.suspect.any():
            sentences.append(
                f"Likely doublets and damaged cells ({fit.suspect.sum():,}) were placed on the "
                "finished factors, and took the cluster of their neighbours."
            )
        if fit.batches and clustering.integration and clustering.integration.moves:
            sentences.append(
                f"The factors were integrated over {listed(fit.batches.columns)} by mutual nearest "
                "neighbours (Haghverdi et al., 2018), where distinct populations agreed on the "
                "offset. Expression values were not corrected."
            )
        sentences.append(
            f"Small communities in the factors' shared-neighbour graph were found by {_LEIDEN} "
            "and merged into a tree, which was cut by silhouette and modularity"
            + ", keeping distinct groups apart and joining those that noise could explain"
            * (parameters.k_by == "evidence")
            + "."
        )
        return " ".join(sentences)
    if parameters.cell_total == "raw":
        genes = genes.replace("log-normalised values", "logged values, not corrected for depth,")
    start = f"Cells were described by {genes} at unit variance. These were reduced to {count}"
    if method == "leiden":
        searched = f", at a resolution searched for to give K = {parameters.k}" * bool(parameters.k)
        return (
            f"{start} principal components, whose neighbour graph was divided by "
            f"{_LEIDEN}{searched}."
        )
    if method == "kmeans":
        return f"{start} principal components, which k-means clustered."
    name = _FACTORISATIONS[method if parameters.paced else _WITHOUT_PACING.get(method, method)]
    return f"{start} factors by {name}. The factors were clustered by k-means."
