"""Build an ONNX classifier over strings, with the operators and output order that skl2onnx uses."""

import numpy as np
import onnx.parser
from onnx import helper, numpy_helper


def convert_pipeline(pipeline, input_shape, zipmap):
    """Convert a fitted `pipeline` of TfidfVectorizer and multiclass LogisticRegression.

    `input_shape` is in ONNX syntax. With `zipmap`, each text's scores are a map from label to probability.
    """
    vectorizer, classifier = pipeline
    labels = classifier.classes_.tolist()
    vocabulary = vectorizer.get_feature_names_out().tolist()
    nodes = [
        helper.make_node("Reshape", ["text", "flat_shape"], ["flat"]),
        # No `locale` attribute, so that the loader has to supply one.
        helper.make_node("StringNormalizer", ["flat"], ["lowercase"], case_change_action="LOWER"),
        helper.make_node(
            "Tokenizer",
            ["lowercase"],
            ["tokens"],
            domain="com.microsoft",
            tokenexp=r"\w\w+",
            mark=0,
            mincharnum=1,
            pad_value="#",
        ),
        helper.make_node(
            "TfIdfVectorizer",
            ["tokens"],
            ["tfidf"],
            mode="TFIDF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=range(len(vocabulary)),
            pool_strings=vocabulary,
            weights=vectorizer.idf_.tolist(),
        ),
        helper.make_node("Normalizer", ["tfidf"], ["features"], domain="ai.onnx.ml", norm="L2"),
        helper.make_node(
            "LinearClassifier",
            ["features"],
            ["label", "probabilities"],
            domain="ai.onnx.ml",
            classlabels_strings=labels,
            coefficients=classifier.coef_.ravel().tolist(),
            intercepts=classifier.intercept_.tolist(),
            post_transform="SOFTMAX",
        ),
        helper.make_node(
            "ZipMap", ["probabilities"], ["scores"], domain="ai.onnx.ml", classlabels_strings=labels
        )
        if zipmap
        else helper.make_node("Identity", ["probabilities"], ["scores"]),
    ]
    score_type = "seq(map(string, float))" if zipmap else f"float[texts, {len(labels)}]"
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 20, "ai.onnx.ml": 1, "com.microsoft": 1]>
        pipeline (string{input_shape} text) => (string[texts] label, {score_type} scores) {{}}"""
    )
    model.graph.node.extend(nodes)
    model.graph.initializer.append(numpy_helper.from_array(np.array([-1]), "flat_shape"))
    return model
