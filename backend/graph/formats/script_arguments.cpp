#include "graph/formats/script_arguments.h"

#include "core/text.h"
#include "graph/unsupported.h"

#include <ATen/core/function_schema.h>
#include <ATen/core/jit_type.h>

namespace blindspot {
namespace {

c10::TypePtr withoutOptional(const c10::TypePtr &type) {
    const auto optional = type->cast<c10::OptionalType>();
    return optional ? optional->getElementType() : type;
}

/// Null if it has no such item.
c10::TypePtr itemType(const c10::TypePtr &type, const std::string &key) {
    const bool isPlace = hasOnlyDigits(key);
    if (const auto dict = type->cast<c10::DictType>())
        return !isPlace && dict->getKeyType()->kind() == c10::TypeKind::StringType ? dict->getValueType() : nullptr;
    if (const auto list = type->cast<c10::ListType>())
        return isPlace ? list->getElementType() : nullptr;
    const auto tuple = type->cast<c10::TupleType>();
    return tuple && isPlace && std::stoul(key) < tuple->elements().size() ? tuple->elements()[std::stoul(key)]
                                                                          : nullptr;
}

/// What lies at the first `depth` keys of the path `next`, which is moved past it.
c10::IValue nestedAt(const c10::FunctionSchema &method, std::span<const ArgumentPath> paths, const Stack &leaves,
                     size_t depth, size_t &next) {
    const ArgumentPath own(paths[next].begin(), paths[next].begin() + static_cast<int64_t>(depth));
    const c10::TypePtr type = typeAt(method, own);
    if (paths[next].size() == depth)
        return type->kind() == c10::TypeKind::FloatType ? leaves.at(next++).toScalar().toDouble() : leaves.at(next++);
    std::vector<std::string> keys;
    Stack items;
    while (next < paths.size() && paths[next].size() > depth &&
           std::equal(own.begin(), own.end(), paths[next].begin())) {
        keys.push_back(paths[next][depth]);
        items.push_back(nestedAt(method, paths, leaves, depth + 1, next));
    }
    if (const auto declared = type->cast<c10::DictType>()) {
        const c10::impl::GenericDict dict(declared->getKeyType(), declared->getValueType());
        for (size_t place = 0; place < keys.size(); ++place)
            dict.insert(keys[place], items[place]);
        return dict;
    }
    if (const auto declared = type->cast<c10::ListType>()) {
        const c10::impl::GenericList list(declared->getElementType());
        for (const c10::IValue &item : items)
            list.push_back(item);
        return list;
    }
    const auto tuple = type->expect<c10::TupleType>();
    return tuple->name() && tuple->elements().size() == items.size() ? c10::ivalue::Tuple::createNamed(items, tuple)
                                                                     : c10::ivalue::Tuple::create(items);
}

} // namespace

c10::TypePtr typeAt(const c10::FunctionSchema &method, const ArgumentPath &path) {
    const size_t place = std::stoul(path.at(0)) + 1;
    if (place >= method.arguments().size())
        throw UnsupportedModel("takes " + counted(method.arguments().size() - 1, "argument") +
                               ", and its card names more");
    const c10::Argument &declared = method.arguments()[place];
    c10::TypePtr type = withoutOptional(declared.type());
    for (const std::string &key : std::span(path).subspan(1)) {
        const c10::TypePtr item = itemType(type, key);
        if (!item)
            throw UnsupportedModel("takes a " + declared.type()->annotation_str() + " for " +
                                   inQuotes(declared.name()) + ", which has nothing at " + joined(path, ".") +
                                   R"(; mend its card's "arguments")");
        type = withoutOptional(item);
    }
    return type;
}

Stack nestedArguments(const c10::FunctionSchema &method, std::span<const ArgumentPath> paths, const Stack &leaves) {
    Stack arguments;
    for (size_t next = 0; next < paths.size();)
        arguments.push_back(nestedAt(method, paths, leaves, 1, next));
    return arguments;
}

} // namespace blindspot
